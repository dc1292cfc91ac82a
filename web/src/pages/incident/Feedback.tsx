import type { JSX } from "preact";
import type { Precision } from "../../api/history";
import type { IncidentDetail } from "../../api/verdict";
import { FileButtons } from "../../app/Downloads";
import { NameField, OrderForm } from "../../app/OrderForm";
import { post, useDocument } from "../../app/requests";
import { Loaded } from "../../app/Status";
import { Table } from "../../app/Table";
import { url } from "../../app/urls";
import { figure, moment } from "../../format";

const MARKS = { right: "right", wrong_part: "wrong about the part", wrong_cause: "wrong about the cause" };

export function Feedback({ incident, onDone }: { incident: IncidentDetail; onDone: () => Promise<void> }): JSX.Element {
  const { id, feedback, cause, part, verdict } = incident;
  const causes = new Set(["none", "other", ...[...verdict.findings, ...verdict.ruled_out, ...verdict.not_checked].map((one) => one.cause).sort()]);
  return (
    <>
      <details class="feedback">
        <summary>Record the true cause</summary>
        <OrderForm label="Feedback" orderOf={(_, said) => ({ send: () => post(`api/v1/incidents/${id}/feedback`, said) })} onSent={onDone}>
          <div class="controls">
            <NameField label="Recorded by" />
            <label>
              True cause <input name="actual_cause" required list="causes" placeholder={cause} />
            </label>
            <datalist id="causes">
              {[...causes].map((name) => (
                <option key={name} value={name} />
              ))}
            </datalist>
            <label>
              True part <input name="actual_part" placeholder={part} />
            </label>
            <label>
              What was found <input name="comment" />
            </label>
            <button>Record</button>
          </div>
        </OrderForm>
        <p class="faint">Enter “none” for a false alarm, or “other” for a cause that is not listed.</p>
      </details>
      {feedback && (
        <div class="notice controls">
          <span role="status">
            Marked {MARKS[feedback.mark]} by {feedback.owner} at {moment(feedback.time)}: the cause was {feedback.actual_cause}
            {feedback.actual_part && ` on ${feedback.actual_part}`}. {feedback.comment}
          </span>
          <FileButtons files={[{ title: "Test case", path: url("api/v1/report", { incident: id, format: "case" }), name: `incident-${id}-case.tar.gz` }]} />
        </div>
      )}
    </>
  );
}

export function PrecisionTable(): JSX.Element {
  const answer = useDocument<Precision>("api/v1/precision", 30);
  return (
    <>
      <h2>Precision</h2>
      <Loaded answer={answer}>
        {({ precision }) => (
          <Table
            label="Precision"
            rows={precision}
            empty="No true cause is recorded yet. Record some on the incidents' pages before you arm a stage."
            columns={[
              { title: "Cause", cell: ({ cause }) => <code>{cause}</code> },
              { title: "Confidence", cell: ({ confidence }) => confidence },
              { title: "Judged", numeric: true, cell: ({ judged }) => judged },
              { title: "Right", numeric: true, cell: ({ right }) => right },
              { title: "Wrong part", numeric: true, cell: ({ wrong_part }) => wrong_part },
              { title: "Wrong cause", numeric: true, cell: ({ wrong_cause }) => wrong_cause },
              { title: "Precision is at least", numeric: true, cell: ({ at_least }) => figure(at_least, "ratio") },
            ]}
          />
        )}
      </Loaded>
    </>
  );
}

"""Grafana's JSON model, as far as these dashboards use it."""

import re
from dataclasses import dataclass

Json = dict[str, object]

SOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_COLUMNS = 24
HEIGHTS = {"stat": 4, "table": 8, "bargauge": 8, "timeseries": 8}

# Each variable's title and label. $F applies all of them, and $H the host alone.
VARIABLES = {"host": ("Host", "hostname"), "slurm_job": ("Slurm job", "slurm_job_id"), "ci_job": ("CI job", "ci_job_id")}

# What no other exporter has.
SOURCES = {
    "walkdown agent": r"walkdown_(gpu_health|nvlink_(bytes|utilization|up|info)|storage_\w*latency|training|collective|optic|collector)|walkdown:(rank|fleet)",
    "walkdown serve": r"walkdown_(incident|top|coverage|hosts?|samples|remediation)_",
}


@dataclass(frozen=True)
class Panel:
    title: str
    query: str
    unit: str = "short"
    legend: str = "__auto"
    kind: str = "timeseries"
    width: int = 12
    note: str = ""


def expression(query: str) -> str:
    matchers = [f'{label}=~"${name}"' for name, (_, label) in VARIABLES.items()]
    return query.replace("$F", ", ".join(matchers)).replace("$H", matchers[0]).replace("$R", "$__rate_interval")


def description(panel: Panel) -> str:
    needs = [f"It needs {source}." for source, pattern in SOURCES.items() if re.search(pattern, panel.query)]
    return " ".join(filter(None, [panel.note, *needs]))


def panel_json(panel: Panel, number: int, x: int, y: int) -> Json:
    over_time = panel.kind == "timeseries"
    target: Json = {"refId": "A", "datasource": SOURCE, "expr": expression(panel.query), "legendFormat": panel.legend,
                    "range": over_time, "instant": not over_time}
    defaults: Json = {"unit": panel.unit}
    json: Json = {"id": number, "type": panel.kind, "title": panel.title, "description": description(panel), "datasource": SOURCE,
                  "gridPos": {"x": x, "y": y, "w": panel.width, "h": HEIGHTS[panel.kind]}, "targets": [target],
                  "fieldConfig": {"defaults": defaults, "overrides": []}}
    if panel.kind == "table":
        target["format"] = "table"
        defaults["unit"] = "none"
        json["fieldConfig"] = {"defaults": defaults, "overrides": [
            {"matcher": {"id": "byName", "options": "Value"}, "properties": [{"id": "unit", "value": panel.unit}]}]}
        json["transformations"] = [{"id": "organize", "options": {"excludeByName": {"Time": True, "__name__": True}}}]
    if panel.kind == "bargauge":
        defaults.update({"min": 0, "decimals": 0, "color": {"mode": "fixed", "fixedColor": "blue"}})
        json["options"] = {"orientation": "horizontal", "displayMode": "basic"}
    if panel.kind == "stat":
        # Grafana's default thresholds would paint any figure under 80 green.
        json["options"] = {"colorMode": "none", "graphMode": "none"}
    return json


def variables_json(panels: list[Panel]) -> list[Json]:
    variables: list[Json] = [{"name": "datasource", "label": "Prometheus", "type": "datasource", "query": "prometheus"}]
    for name, (title, label) in VARIABLES.items():
        if any(f"${name}" in expression(panel.query) for panel in panels):
            variables.append({"name": name, "label": title, "type": "query", "datasource": SOURCE, "refresh": 2, "sort": 1,
                              "query": f"label_values(walkdown_gpu_utilization_ratio, {label})", "multi": True,
                              "includeAll": True, "allValue": ".*", "current": {"text": "All", "value": "$__all"}})
    return variables


def dashboard_json(name: str, title: str, panels: list[Panel]) -> Json:
    placed: list[Json] = []
    x = y = bottom = 0
    for panel in panels:
        if x + panel.width > GRID_COLUMNS:
            x, y = 0, bottom
        placed.append(panel_json(panel, len(placed) + 1, x, y))
        x, bottom = x + panel.width, max(bottom, y + HEIGHTS[panel.kind])
    return {"uid": f"walkdown-{name}", "title": f"walkdown: {title}", "tags": ["walkdown"], "schemaVersion": 39,
            "timezone": "utc", "time": {"from": "now-1h", "to": "now"}, "refresh": "30s", "graphTooltip": 1,
            "links": [{"type": "dashboards", "title": "walkdown", "tags": ["walkdown"], "asDropdown": True,
                       "keepTime": True, "includeVars": True}],
            "templating": {"list": variables_json(panels)}, "panels": placed}

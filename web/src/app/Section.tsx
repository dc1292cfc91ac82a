import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

/** One that a link can lead to, although it was not there when the page loaded. */
export function Section({ id, title, children }: { id: string; title: string; children: ComponentChildren }): JSX.Element {
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    if (location.hash === `#${id}`) section.current?.focus();
  }, []);
  return (
    <section ref={section} id={id} tabIndex={-1} aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

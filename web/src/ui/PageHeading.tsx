import type { ComponentChildren } from "preact";
import { useTitle } from "../app/useTitle";

interface Props {
  title: string;
  description?: string | null;
  /** Controls that go beside the title. */
  children?: ComponentChildren;
}

export function PageHeading({ title, description, children }: Props) {
  useTitle(title);
  return (
    <div class="page-heading">
      <div>
        <h1>{title}</h1>
        {description && <p>{description}</p>}
      </div>
      {children}
    </div>
  );
}

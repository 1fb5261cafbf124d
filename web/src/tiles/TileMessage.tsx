import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "../ui/Icon";

export function TileMessage({ icon, children }: { icon: IconName; children: ComponentChildren }) {
  return (
    <div class="tile-message" data-icon={icon} role={icon === "warning" ? "alert" : undefined}>
      <Icon name={icon} />
      <p>{children}</p>
    </div>
  );
}

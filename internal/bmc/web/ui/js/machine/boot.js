import { patch } from "../api.js";
import { form, h } from "../dom.js";
import { attempt, tell } from "../notice.js";
import { button, card, field, options } from "../widgets.js";
import { bootTarget, modes, targetName, targets } from "../words.js";
import { systemURI } from "./system.js";

export function bootCard({ fleet, user, id }) {
  const target = h("select", { name: "target" }, options(targets));
  const override = h("select", { name: "override" }, options({ Once: "Once", Continuous: "Always" }));
  const mode = h("select", { name: "mode" }, options(modes));
  const uri = h("input", { type: "url", name: "uri", placeholder: "http://…/install.iso", required: true, readonly: !user.mountsMedia });
  const overrideField = field("How often", override);
  const uriField = field("Image to boot", uri);
  const apply = h("button", { class: "primary" }, "Apply");

  const discard = button("Discard", () => revert(controls), "small plain");
  const unapplied = h("span", { class: "unapplied warn", role: "status" }, "Not applied yet", discard);
  const controls = [target, override, mode, uri];

  // current has each control's value as the machine has it. An edit lasts only
  // while it is in view and the machine keeps that value, and is marked as one.
  const current = new Map();
  const edited = (control) => current.has(control) && control.value !== current.get(control);

  function follow(control, value) {
    if (value === current.get(control)) return;
    current.set(control, value);
    revert([control]);
  }

  function revert(some) {
    for (const control of some) control.value = current.get(control) ?? "";
    arrange();
  }

  function arrange() {
    overrideField.hidden = override.disabled = target.value === "None";
    uriField.hidden = uri.disabled = target.value !== "UefiHttp";
    for (const control of controls) if (control.disabled && edited(control)) control.value = current.get(control);
    unapplied.hidden = apply.disabled = !controls.some(edited);
  }

  async function submit() {
    const Boot = {
      BootSourceOverrideTarget: target.value,
      BootSourceOverrideEnabled: override.disabled ? "Disabled" : override.value,
      BootSourceOverrideMode: edited(mode) ? mode.value : undefined,
      HttpBootUri: !uri.disabled && edited(uri) ? uri.value : undefined,
    };
    const sent = new Map(controls.map((control) => [control, control.value]));
    if (await attempt(fleet.find(id).name, "change the boot settings", apply, () => patch(systemURI(id), { Boot }).then(fleet.refresh))) {
      // The machine need not have kept what was sent, as when it has booted since.
      revert(controls.filter((control) => control.value === sent.get(control)));
      tell("The settings apply from the next boot.");
    }
  }

  function show(machine) {
    const first = bootTarget(machine);
    if (![...target.options].some(({ value }) => value === first)) target.append(...options({ [first]: targetName(first) }));
    follow(target, first);
    follow(override, machine.override === "Continuous" ? "Continuous" : "Once");
    follow(mode, machine.mode);
  }

  const element = card("boot", "Boot", unapplied,
    form({ oninput: arrange }, submit,
      h("fieldset", { class: "fields", disabled: !user.operates },
        field("From", target), overrideField, field("Firmware", mode), uriField, user.operates && apply)));
  return { element, show, showSystem: ({ root }) => follow(uri, root?.Boot.HttpBootUri ?? "") };
}

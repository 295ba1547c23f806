import { patch } from "../api.js";
import { form, h } from "../dom.js";
import { attempt, tell } from "../notice.js";
import { card, field, options } from "../widgets.js";
import { bootTarget, modes, targets } from "../words.js";
import { systemURI } from "./system.js";

export function bootCard({ fleet, user, id }) {
  const target = h("select", { name: "target" }, options(targets));
  const override = h("select", { name: "override" }, options({ Once: "Once", Continuous: "Always" }));
  const mode = h("select", { name: "mode" }, options(modes));
  const uri = h("input", { type: "url", name: "uri", placeholder: "http://…/install.iso", required: true, readonly: !user.mountsMedia });
  const overrideField = field("How often", override);
  const uriField = field("Image to boot", uri);
  const apply = h("button", { class: "primary" }, "Apply");

  // current has each control's value as the machine has it. A control that the
  // user has changed does not follow the machine.
  const current = new Map();
  const edited = (control) => current.has(control) && control.value !== current.get(control);

  function follow(control, value) {
    if (!edited(control)) control.value = value;
    current.set(control, value);
    arrange();
  }

  function arrange() {
    overrideField.hidden = override.disabled = target.value === "None";
    uriField.hidden = uri.disabled = target.value !== "UefiHttp";
    apply.disabled = ![target, override, mode, uri].some((control) => !control.disabled && edited(control));
  }

  async function submit() {
    const Boot = {
      BootSourceOverrideTarget: target.value,
      BootSourceOverrideEnabled: override.disabled ? "Disabled" : override.value,
      BootSourceOverrideMode: edited(mode) ? mode.value : undefined,
      HttpBootUri: !uri.disabled && edited(uri) ? uri.value : undefined,
    };
    if (await attempt(fleet.find(id).name, "change the boot settings", apply, () => patch(systemURI(id), { Boot }))) {
      tell("The settings apply from the next boot.");
    }
  }

  function show(machine) {
    follow(target, bootTarget(machine));
    follow(override, machine.override === "Continuous" ? "Continuous" : "Once");
    follow(mode, machine.mode);
  }

  const element = card("boot", "Boot", null,
    form({ oninput: arrange }, submit,
      h("fieldset", { class: "fields", disabled: !user.operates },
        field("From", target), overrideField, field("Firmware", mode), uriField, user.operates && apply)));
  return { element, show, showSystem: ({ root }) => follow(uri, root?.Boot.HttpBootUri ?? "") };
}

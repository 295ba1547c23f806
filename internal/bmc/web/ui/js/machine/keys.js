// What a terminal sends for a key. Printable text is not here: it arrives as input.

const escape = "\x1b";
const plain = { Enter: "\r", Backspace: "\x7f", Tab: "\t", Escape: escape };
const cursor = { ArrowUp: "A", ArrowDown: "B", ArrowRight: "C", ArrowLeft: "D", Home: "H", End: "F" };
const lettered = { F1: "P", F2: "Q", F3: "R", F4: "S" };
const numbered = {
  Insert: 2, Delete: 3, PageUp: 5, PageDown: 6,
  F5: 15, F6: 17, F7: 18, F8: 19, F9: 20, F10: 21, F11: 23, F12: 24,
};

// keySequence returns nothing for a key that is left to the browser.
export function keySequence({ key, ctrlKey, altKey, shiftKey, metaKey, isComposing }, applicationKeys) {
  const pastes = (ctrlKey && key.toLowerCase() === "v") || (shiftKey && key === "Insert");
  // Windows reports AltGr as Ctrl and Alt.
  if (metaKey || isComposing || pastes || (ctrlKey && altKey) || (shiftKey && key === "Tab")) return;
  if (key === "Backspace" && (ctrlKey || shiftKey)) return "\b"; // UEFI takes the plain one for Delete.
  if (key in plain) return plain[key];
  if (key in cursor) return escape + (applicationKeys ? "O" : "[") + cursor[key];
  if (key in lettered) return `${escape}O${lettered[key]}`;
  if (key in numbered) return `${escape}[${numbered[key]}~`;
  if (ctrlKey && /^[a-z @[\\^_]$/.test(key)) return String.fromCharCode(key.charCodeAt(0) & 0x1f);
  if (altKey && /^[a-z.]$/.test(key)) return escape + key;
}

// pasteSequence drops escapes, with which pasted text could end its own bracket.
export function pasteSequence(text, bracketed) {
  text = text.replaceAll(escape, "").replace(/\r?\n/g, "\r");
  return bracketed ? `${escape}[200~${text}${escape}[201~` : text;
}

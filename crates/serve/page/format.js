// Numbers and words as people read them.

/** Probabilities are fitted on questions that have a held-out answer. */
export const CONDITION = "Each probability supposes that its list has at least one true answer.";

/** @param {number} number */
export function count(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} number
 * @param {string} one
 * @param {string} many
 */
export function counted(number, one, many = `${one}s`) {
  return `${count(number)} ${number === 1 ? one : many}`;
}

/**
 * An estimate is never shown as certain.
 * @param {number} probability
 */
export function chance(probability) {
  if (probability < 0.001) return "<0.1%";
  if (probability > 0.99) return ">99%";
  return `${(100 * probability).toFixed(probability < 0.1 ? 1 : 0)}%`;
}

/** @param {number} number */
export function decimal(number) {
  const isTiny = number !== 0 && Math.abs(number) < 0.01;
  return (isTiny ? number.toPrecision(2) : number.toFixed(2)).replace("-", "−");
}

/** @param {number} number */
export function signed(number) {
  return (number > 0 ? "+" : "") + decimal(number);
}

/**
 * A note of the server's, as a sentence.
 * @param {string} text
 */
export function sentence(text) {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}

/**
 * The last part of a web address, and any other id whole.
 * @param {string} id
 */
export function brief(id) {
  return /^https?:\/\/.*[/#]([^/#]+)$/.exec(id)?.[1] ?? id;
}

/**
 * @param {string} text
 * @param {number} most
 */
export function clipped(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

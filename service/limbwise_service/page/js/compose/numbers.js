// Numbers as people type them. Each reader gives the value, or throws an error that says what to write instead.

const DECIMAL = String.raw`(\d+(?:[.,]\d*)?|[.,]\d+)`;
const FEET = String.raw`(?:['’′‘´]|ft\.?|foot|feet)`;
const INCHES = String.raw`(?:["”″“]|['’′]{2}|in\.?|inch(?:es)?)`;
const METRES = "(?:m|met(?:er|re)s?)";
const INCH_M = 0.0254;
const HEIGHTS_M = [0.5, 2.6];

const decimal = (text = "0") => Number(text.replace(",", "."));

/** The groups, if the whole text has the form. A space in the form stands for any spaces, or none. */
const match = (text, form) => text.match(new RegExp(`^${form.replaceAll(" ", "\\s*")}$`, "i"))?.slice(1);

function lengthInMetres(text) {
  let found;
  if ((found = match(text, `${DECIMAL} ${METRES}`))) return decimal(found[0]);
  if ((found = match(text, `${DECIMAL} cm`))) return decimal(found[0]) / 100;
  if ((found = match(text, `${DECIMAL} mm`))) return decimal(found[0]) / 1000;
  if ((found = match(text, `${DECIMAL} ${INCHES}`))) return decimal(found[0]) * INCH_M;
  if ((found = match(text, `(\\d) ${METRES} (\\d\\d) (?:cm)?`))) return decimal(found[0]) + decimal(found[1]) / 100;
  if ((found = match(text, `(\\d) ${FEET} (?:${DECIMAL} ${INCHES}?)?`))) {
    if (decimal(found[1]) >= 12) throw new Error(`A foot has 12 inches. Write 5'10", or 1.78 for metres.`);
    return (12 * decimal(found[0]) + decimal(found[1])) * INCH_M;
  }
  if (!match(text, DECIMAL)) throw new Error(`“${text}” is not a height. Write 1.78, 178 cm or 5'10".`);
  const bare = decimal(text);
  if (bare >= 3 && bare < 9) throw new Error(`Is ${text} in feet? Then write feet and inches, as in 5'10".`);
  if (bare >= 50 && bare < 100)
    throw new Error(`${text} could be centimetres or inches. Write ${text} cm or ${text} in.`);
  return bare >= 1000 ? bare / 1000 : bare >= 100 ? bare / 100 : bare;
}

export function readHeight(text) {
  const height_m = Number(lengthInMetres(text).toFixed(3));
  const [least_m, most_m] = HEIGHTS_M;
  if (height_m < least_m || height_m > most_m) {
    throw new Error(`That is ${height_m} m. A height must be from ${least_m} to ${most_m} m.`);
  }
  return height_m;
}

function unambiguous(text) {
  if (/^[1-9]\d{0,2},\d{3}$/.test(text)) {
    const [thousands, fraction] = [text.replace(",", ""), decimal(text)];
    throw new Error(`${text} could be ${thousands} or ${fraction}. Write one of those.`);
  }
  return decimal(text);
}

/** Seconds, or a time as a player shows it. */
export function readSeconds(text) {
  const [seconds] = match(text, `${DECIMAL} (?:s|secs?|seconds?)?`) ?? [];
  if (seconds) return unambiguous(seconds);
  const parts = match(text, String.raw`(\d+)(?::([0-5]\d))?:([0-5]\d(?:[.,]\d+)?)`);
  if (!parts) throw new Error(`“${text}” is not a time. Write 65.5 for seconds, or 1:05.5.`);
  const total_s = parts.filter(Boolean).reduce((sum, part) => 60 * sum + decimal(part), 0);
  return Number(total_s.toFixed(6));
}

export function readRate(text) {
  const [rate] = match(text, `${DECIMAL} (?:fps|hz)?`) ?? [];
  if (!rate) throw new Error(`“${text}” is not a frame rate. Write a number, such as 240.`);
  return unambiguous(rate);
}

export function readWhole(text) {
  if (!/^\d{1,15}$/.test(text))
    throw new Error("Write a whole number of at most 15 digits, with nothing between them.");
  return Number(text);
}

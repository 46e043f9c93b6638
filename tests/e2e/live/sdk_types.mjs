// Holds values to the SDK's declared types: node sdk_types.mjs TYPESCRIPT SDK_D_TS < [[type's name, label, value], ...]
// Prints the path of each required field that is missing or of another type. Extra fields are allowed.
import fs from "node:fs";
import { createRequire } from "node:module";

const [typescript, declarations] = process.argv.slice(2);
const ts = createRequire(import.meta.url)(typescript);
const settings = { strict: true, skipLibCheck: true, module: ts.ModuleKind.NodeNext, types: [] };
const program = ts.createProgram([declarations], settings);
const checker = program.getTypeChecker();
const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(declarations)));
const { TypeFlags } = ts;

function faults(value, type, path) {
  if (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) return [];
  if (type.isUnion()) {
    const badness = (found) => found.length + 1000 * found.filter((each) => /\.(sub)?type$/.test(each) || each === path).length;
    return type.types.map((each) => faults(value, each, path)).sort((a, b) => badness(a) - badness(b))[0];
  }
  const unless = (fits) => (fits ? [] : [path]);
  if (type.isLiteral()) return unless(value === type.value);
  if (type.flags & TypeFlags.StringLike) return unless(typeof value === "string");
  if (type.flags & TypeFlags.NumberLike) return unless(typeof value === "number");
  if (type.flags & TypeFlags.BooleanLike) return unless(typeof value === "boolean");
  if (type.flags & TypeFlags.Null) return unless(value === null);
  if (type.flags & TypeFlags.Undefined) return unless(value === undefined);
  if (typeof value !== "object" || value === null || checker.isArrayType(type) !== Array.isArray(value)) return [path];
  const ofEach = Array.isArray(value) ? type.getNumberIndexType() : type.getStringIndexType();
  if (ofEach) return Object.values(value).flatMap((item) => faults(item, ofEach, `${path}.*`));
  return type.getProperties().flatMap((key) => faults(value[key.name], checker.getTypeOfSymbol(key), `${path}.${key.name}`));
}

const found = JSON.parse(fs.readFileSync(0, "utf8")).flatMap(([name, label, value]) =>
  faults(value, checker.getDeclaredTypeOfSymbol(exported.find((each) => each.name === name)), label),
);
console.log(JSON.stringify([...new Set(found)].sort()));

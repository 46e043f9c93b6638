// The module gets no globals but the language's own, because Claude Code runs it without Node's.
const NO_SHARED_VARIABLES = {
  selector: "ExportNamedDeclaration > VariableDeclaration[kind!='const']",
  message: "A variable belongs to one file. Export a function that reads or changes it.",
};
const NO_DOLLAR = {
  selector: "Identifier[name='$']",
  message: "Claude Code refuses a module that passes `$` across an import. Add the call to `wrap` in register.js.",
};

module.exports = [
  require("@eslint/js").configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 120],
      "no-shadow": "error",
      "no-undef": "error",
      "no-unused-vars": ["error", { ignoreRestSiblings: true }],
      "prefer-const": "error",
    },
  },
  { files: ["**/hooks/*.js"], rules: { "no-restricted-syntax": ["error", NO_SHARED_VARIABLES, NO_DOLLAR] } },
  { files: ["**/hooks/register.js"], rules: { "no-restricted-syntax": ["error", NO_SHARED_VARIABLES] } },
];

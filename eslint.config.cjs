// scripts/check sets NODE_PATH, since the tools are in the build folder.
const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-shadow": "error",
      // tsc knows the browser's names.
      "no-undef": "off",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names must stay text: use dom.js.",
        })),
      ],
    },
  },
];

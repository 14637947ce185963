import js from "@eslint/js";
import globals from "globals";

export default [
	{ ignores: ["build*/", "**/vendor/"] },
	js.configs.recommended,
	{
		languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } },
		rules: {
			eqeqeq: "error",
			"prefer-const": "error",
			// Text from targets must never be parsed as markup.
			"no-restricted-properties": [
				"error",
				...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
					property,
				})),
			],
		},
	},
];

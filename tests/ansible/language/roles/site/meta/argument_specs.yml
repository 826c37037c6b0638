argument_specs:
  main:
    options:
      colour: {type: str, required: true, choices: [red, blue]}

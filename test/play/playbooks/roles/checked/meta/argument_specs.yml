argument_specs:
  main:
    options:
      size: { type: int, required: true }
      shape: { choices: [round, square], default: round }

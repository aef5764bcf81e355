tool_colour: grey

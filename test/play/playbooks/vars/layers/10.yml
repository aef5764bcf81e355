a: first
b: "{{ a }} and more"

- name: odd
  shell: STEP=odd{{ item }}; {{ mark }}
  loop: [1, 2]

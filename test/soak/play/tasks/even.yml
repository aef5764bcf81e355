- name: even
  shell: STEP=even{{ item }}; {{ mark }}
  loop: [1, 2]

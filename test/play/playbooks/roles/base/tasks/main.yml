- shell: echo base {{ flavour }} {{ shared }} >> {{ dir }}/log
  notify: base changed

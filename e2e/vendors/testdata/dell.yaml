- hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: /usr/bin/python3
    login: &login
      idrac_ip: 127.0.0.1
      idrac_port: "{{ port }}"
      idrac_user: "{{ user }}"
      idrac_password: "{{ password }}"
      validate_certs: false
  tasks:
    - dellemc.openmanage.idrac_virtual_media:
        <<: *login
        virtual_media: [{insert: true, image: "{{ image }}"}]
    - dellemc.openmanage.idrac_boot:
        <<: *login
        boot_source_override_target: cd
        boot_source_override_enabled: once
        reset_type: none
    # This makes a job, powers the machine on, and waits for the job.
    - dellemc.openmanage.idrac_bios:
        <<: *login
        attributes: {ProcTurboMode: Disabled}
        reset_type: force_restart

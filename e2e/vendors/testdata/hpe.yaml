- hosts: localhost
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: /usr/bin/python3
    login: &login
      baseuri: "127.0.0.1:{{ port }}"
      username: "{{ user }}"
      password: "{{ password }}"
      timeout: 120
  tasks:
    - community.general.redfish_command:
        <<: *login
        category: Manager
        command: VirtualMediaInsert
        virtual_media: {image_url: "{{ image }}", media_types: [CD]}
    - community.general.redfish_command:
        <<: *login
        category: Systems
        command: SetOneTimeBoot,PowerOn
        bootdevice: Cd

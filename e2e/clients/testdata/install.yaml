- hosts: all
  connection: local
  gather_facts: false
  vars:
    ansible_python_interpreter: /usr/bin/python3
  module_defaults:
    ansible.builtin.uri:
      user: "{{ user }}"
      password: "{{ password }}"
      force_basic_auth: true
      validate_certs: false
  tasks:
    - name: Find the manager
      ansible.builtin.uri:
        url: https://{{ bmc }}/redfish/v1/Managers
      register: managers

    - name: Insert the image
      ansible.builtin.uri:
        url: https://{{ bmc }}/{{ managers.json.Members[0]['@odata.id'] }}/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia
        method: POST
        body_format: json
        body: {Image: "{{ image }}"}
        status_code: 204

    - name: Boot from it once
      community.general.redfish_command:
        baseuri: "{{ bmc }}"
        username: "{{ user }}"
        password: "{{ password }}"
        category: Systems
        command: [SetOneTimeBoot, PowerOn]
        bootdevice: Cd

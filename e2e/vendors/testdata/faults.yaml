# sim-0 answers as a Dell, and sim-2 as an HPE.
- {scenario: idrac-slow-eject, system: sim-0}
- {scenario: ilo-unknown-power, system: sim-2}

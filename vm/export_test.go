package vm

// BootSteps returns the name of each row of the boot table.
func BootSteps() []string {
	var names []string
	for _, row := range bootTable {
		names = append(names, row.name)
	}
	return names
}

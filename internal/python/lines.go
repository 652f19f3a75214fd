package python

// Line returns the line of the instruction at a byte of the bytecode. One that has none gets that of the last before it.
func (c *Code) Line(offset int) int {
	var line int
	switch c.Minor {
	case 9:
		line = c.lineByStarts(offset)
	case 10:
		line = c.lineByLengths(offset)
	default:
		line = c.lineByLocations(offset)
	}
	return min(max(line, 1), 1<<31-1) // a module begins on line 0
}

// The table holds pairs: the bytes to the start of a stretch, and its step in lines.
func (c *Code) lineByStarts(offset int) int {
	line := c.FirstLine
	for table := c.Table; len(table) >= 2 && offset >= int(table[0]); table = table[2:] {
		offset, line = offset-int(table[0]), line+int(int8(table[1]))
	}
	return line
}

// The table holds pairs: the length of a stretch, and its step in lines.
func (c *Code) lineByLengths(offset int) int {
	const noLine = -128
	line := c.FirstLine
	for table := c.Table; len(table) >= 2 && offset >= 0; table = table[2:] {
		if offset -= int(table[0]); int8(table[1]) != noLine {
			line += int(int8(table[1]))
		}
	}
	return line
}

// An entry starts with a byte that alone has its top bit set. That holds its form, and its length in units of two bytes.
func (c *Code) lineByLocations(offset int) int {
	const sameLine, twoLinesOn, noColumns, long = 10, 12, 13, 14
	line := c.FirstLine
	for at := 0; at < len(c.Table) && offset >= 0; at++ {
		head := int(c.Table[at])
		if head&0x80 == 0 {
			continue
		}
		switch form := head >> 3 & 15; {
		case form >= sameLine && form <= twoLinesOn:
			line += form - sameLine
		case form == noColumns || form == long:
			line += signedVarint(c.Table[at+1:])
		}
		offset -= 2 * (head&7 + 1)
	}
	return line
}

// Its bytes hold six bits each, the lowest first, and the lowest of all is the sign.
func signedVarint(data []byte) int {
	const more, longest = 64, 6
	value := 0
	for i, b := range data[:min(len(data), longest)] {
		if value |= int(b%more) << (6 * i); b&more == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}

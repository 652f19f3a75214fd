package text

// ReadCPUs spells out a list such as "0-3,8".
func ReadCPUs(list string) (cpus []int) {
	const most = 1 << 13 // that Linux can have
	for _, r := range ReadRanges(list) {
		for cpu := r.First; cpu <= min(r.Last, most) && len(cpus) < most; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

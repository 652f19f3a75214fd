package experiment

import "pat/internal/secret"

// MaskSecrets masks the commands that an experiment holds: the program's, and its compilers'.
func (e *Experiment) MaskSecrets() {
	e.Run.Command = secret.InCommand(e.Run.Command)
	masked := map[string]string{"": ""}
	for i := range e.Functions {
		producer := &e.Functions[i].Producer
		if _, isKnown := masked[*producer]; !isKnown {
			masked[*producer] = secret.InText(*producer)
		}
		*producer = masked[*producer]
	}
}

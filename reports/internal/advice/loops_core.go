package advice

// The findings on loops that the core holds back in ways that vectors do not mend.

func mispredictions(r *run) *lead {
	loops := r.needing(removeBranch)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Branches that cannot be predicted", loops), loops[0]
	l.Text = sprintf("Branches hold back %s. In the first, %s%s.", l.Text, first.Why, r.mostAt(first.Line))
	if first.Work.WorstChoice == 0 {
		l.Text += " That branch ends a short loop whose length varies, so no saving is promised."
		l.Advice = "Pad that loop to one length, or sort the work so that like lengths come together."
		return l
	}
	l.Advice = "Work out both sides and select one, with min, max or a factor of 0 or 1; or sort the data, so that like cases " +
		"come together. Where the branch skips much work, first list the items that pass, and then work on the list."
	return l
}

// recurrences promises nothing, since neither step is open to every recurrence.
func recurrences(r *run) *lead {
	loops := r.needing(interleave)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Trips that wait for the last", loops), loops[0]
	l.Text = sprintf("A recurrence holds back %s. In the first, %s%s.", l.Text, first.Why, r.mostAt(first.Line))
	l.Advice = sideBySide
	if first.Flops > 0 {
		l.Remedies = rebuild("Shorten the chain", r.forCPU(first.compiler), first.relaxing())
	}
	if len(l.Remedies) > 0 {
		l.Advice = sentences("The compiler may shorten the chain, if it can fuse and reorder the steps; but that undoes a compensated sum.", r.addFlags(l.Remedies), l.Advice)
	}
	return l
}

func divisions(r *run) *lead {
	loops := r.needing(hoistDivision)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Divisions by a value that does not change", loops), loops[0]
	l.Text = sprintf("Division holds back %s. The divisor%s is the same on every trip, and %s.", l.Text, r.at(first.Line), first.Why)
	if 2*first.Work.IntegerDivides > first.Work.FixedDivides {
		l.Advice = "Keep the quotient and remainder as counters, or make the divisor a constant, which the compiler multiplies by."
		return l
	}
	l.Remedies = rebuild("Multiply by reciprocals", first.optimising(), first.relaxing(), r.forCPU(first.compiler))
	l.Advice = "Take its reciprocal before the loop, and multiply by that, which may change the last bit."
	if len(l.Remedies) > 0 {
		l.Advice += " The compiler can, if no store may change the divisor. " + r.addFlags(l.Remedies)
	}
	return l
}

func sharedDivisions(r *run) *lead {
	loops := r.needing(shareDivision)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Several divisions by one value", loops), loops[0]
	l.Text = sprintf("Division holds back %s. A trip of the first divides by the same value more than once, and %s.", l.Text, first.Why)
	l.Remedies = rebuild("Multiply by reciprocals", first.relaxing())
	l.Advice = "Take its reciprocal once a trip, and multiply by that, which may change the last bit."
	return l
}

func shortLoops(r *run) *lead {
	loops := r.needing(fixLength)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Very short loops", loops), loops[0]
	l.Text = sprintf("These keep the core busy, but much of that is for starting and ending them: %s. The first makes %.0f trips at a time.",
		l.Text, first.TripsAHit)
	l.Advice = "Make its length a constant that the compiler knows, so that it is unrolled; or put a longer loop inside it."
	return l
}

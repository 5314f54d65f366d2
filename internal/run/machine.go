package run

import (
	"abreast/internal/place"
	"abreast/internal/result"
)

// machineWatch finds what else the machine did while trials were measured.
type machineWatch struct {
	place  place.Place
	before place.MachineTime
	known  bool
}

func (r *Runner) watchMachine() machineWatch {
	before, known := r.Place.Machine()
	return machineWatch{r.Place, before, known}
}

// share gives the trials the shares of time that were not theirs. Without every one's CPU, or
// after a search that kept one of its tries, only stolen time is known.
func (w machineWatch) share(trials []*trial) {
	now, _ := w.place.Machine()
	total := (now.Total - w.before.Total).Seconds()
	if !w.known || total <= 0 {
		return
	}
	other := (now.Busy - w.before.Busy).Seconds()
	for _, t := range trials {
		if t.Load == nil || t.Usage == nil || t.Capacity != nil {
			other = 0
			break
		}
		other -= t.Usage.CPUSeconds + t.Load.Generator.CPUSeconds
		for _, d := range t.Dependencies {
			other -= d.CPUSeconds
		}
	}
	for _, t := range trials {
		t.Machine = &result.Machine{Other: max(other, 0) / total, Stolen: (now.Stolen - w.before.Stolen).Seconds() / total}
	}
}

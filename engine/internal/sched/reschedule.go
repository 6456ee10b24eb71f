package sched

// Reschedule asks the schedules again for all that has work waiting. When local time has moved, a window may
// have opened, closed, or come nearer than its alarm.
func (m *Machine) Reschedule() {
	for n := range m.each {
		if n.step.Unit.Schedule != nil && (n.closed || n.dirty || n.fresh || n.wantsRefresh()) {
			m.applySchedule(n)
			m.touch(n)
		}
	}
}

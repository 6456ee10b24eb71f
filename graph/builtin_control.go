package graph

var notifySchema = &Schema{
	Name:       "notify",
	Doc:        "Writes a message to the log, and counts as a change.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "A name, and the message if there is no other."},
		{Name: "message", Doc: "What to log."},
		{Name: "withpath", Doc: "Whether the message is shown with the resource's place in the catalog."},
	},
}

var anchorSchema = &Schema{
	Name:       "anchor",
	Module:     "stdlib",
	Doc:        "Does nothing but pass on order and notifications, as stdlib's type does.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "A name for the anchor."},
	},
}

var stageSchema = &Schema{
	Name:       "stage",
	Doc:        "A group of classes that is ordered as a whole.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "A name for the stage."},
	},
}

var scheduleSchema = &Schema{
	Name:       "schedule",
	Doc:        "Limits when, and how often, the resources that name it are applied.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "The name that a resource's `schedule` uses."},
		{Name: "range", Doc: "Times of day, such as `2 - 4` or `22:30 - 01:00`, or a list of them."},
		{Name: "weekday", Doc: "Days of the week, by name or from 0 for Sunday, on which a range may start."},
		{Name: "period", Doc: "`hourly`, `daily`, `weekly`, `monthly` or `never`."},
		{Name: "repeat", Doc: "How many times in a period; 1 by default."},
		{Name: "periodmatch", Doc: "`distance` keeps a period between runs, and `number` allows one in each calendar period."},
	},
}

var resourcesSchema = &Schema{
	Name:       "resources",
	Doc:        "Removes the things of one type that the catalog does not manage.",
	Watches:    "Whatever lists the things of that type.",
	Namevars:   []string{"name"},
	Isomorphic: true,
	Attributes: []Attribute{
		{Name: "name", Doc: "The type."},
		{Name: "purge", Doc: "Whether to remove them."},
		{Name: "unless_system_user", Doc: "Spares users up to this number; `true`, the default, means the system range."},
		{Name: "unless_uid", Doc: "Spares the users with these numbers."},
	},
}

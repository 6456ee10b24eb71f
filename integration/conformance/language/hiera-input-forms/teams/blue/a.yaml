teams: [blue]

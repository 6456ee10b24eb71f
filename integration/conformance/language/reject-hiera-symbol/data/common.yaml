listen: ::1

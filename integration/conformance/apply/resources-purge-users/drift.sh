useradd -u 42004 tt-late

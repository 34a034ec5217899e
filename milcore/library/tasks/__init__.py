"""Each kind of slow work, as a value that names all that its result depends on."""

Class { stage => main }

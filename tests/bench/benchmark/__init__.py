"""The benchmark: `rows_*` say what is measured, `measure` takes the samples, `report` and `chart` show them."""

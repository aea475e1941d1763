"""Results as people read them: figures, tables, equations, wording and the report."""

"""Plans whose tasks are records in JSON or YAML: Ralph, Task Master and Cursor."""

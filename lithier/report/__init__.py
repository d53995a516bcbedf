"""From a results frame to tables, tests, figures and documents."""

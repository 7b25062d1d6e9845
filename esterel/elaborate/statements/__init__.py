"""From syntax trees to kernel statements. Each derived statement is expanded here."""

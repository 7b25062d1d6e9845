"""From syntax trees to typed kernel expressions and conditions, with what is constant already computed."""

"""The proof that every reaction is constructive, and the removal of cycles."""

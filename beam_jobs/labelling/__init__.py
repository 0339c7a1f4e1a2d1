"""Having a teacher write the targets of sources: a trained model, or a chat server."""

"""What is kept on disk: files written whole, S3, model files, and the migrations of old formats."""

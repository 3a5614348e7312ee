"""What every part needs: errors, threads, progress, safe writing and the model file."""

"""What WarpDrive's two games of tag share."""

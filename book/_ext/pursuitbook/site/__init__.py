"""Convert the stored chapters and pages for the website. Nothing is executed."""

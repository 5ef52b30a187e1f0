"""The interlay, the shadow lanes and the comparison."""

"""The Dutch pipeline for ICF functioning: levels, their evidence, table and timeline, and its workflow."""

"""The functions of `import cutset`. Each converts what a program holds, and then calls the core."""

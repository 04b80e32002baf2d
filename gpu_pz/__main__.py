from gpu_pz._cli import main

main()
